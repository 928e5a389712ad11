"""The games as environments for training, behind `cogpit.pettingzoo`."""
