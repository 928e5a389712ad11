"""Teaches a small language model Bullwhip with TRL: first by fine-tuning on examples, and then by GRPO.

python train.py EXAMPLES.jsonl [MODEL]

The sizes below suit a CPU. With a GPU, raise them a hundredfold, and train all the layers.
"""

import copy
import json
import random
import sys
from pathlib import Path
from statistics import fmean

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import cogpit

# The examples must come from matches with the same settings.
SETTINGS = {"weeks": 12, "talk": False}
TEACHER = "planner"
TRAINING_SEEDS, TEST_SEEDS = range(2), range(1000, 1004)
EXAMPLES, GRPO_STEPS, REPLIES_A_STEP = 120, 16, 4
TRAINED_LAYERS = 8
MOST_REPLY_TOKENS = 12
# A reply that is refused earns this, which is less than any sensible order does.
REFUSED = -100

ON_ANY_MACHINE = {
    "use_cpu": not torch.cuda.is_available(),
    "bf16": False,
    "gradient_checkpointing": False,
    "save_strategy": "no",
    "report_to": "none",
    "output_dir": "trained",
}


def chat(info):
    return [{"role": "system", "content": info["system"]}, {"role": "user", "content": info["prompt"]}]


def generate(model, tokenizer, info):
    inputs = tokenizer.apply_chat_template(chat(info), add_generation_prompt=True, return_tensors="pt").to(
        model.device
    )
    tokens = model.eval().generate(
        **inputs, max_new_tokens=MOST_REPLY_TOKENS, do_sample=False, use_cache=True
    )
    return tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def play(model, tokenizer, seed):
    """One episode. It gives the score, whether each reply was legal, and a copy of the environment at each ask."""
    env = cogpit.text_env("bullwhip", settings=SETTINGS, reward="advantage")
    _, info = env.reset(seed=seed)
    legal, states, is_over = [], [], False
    while not is_over:
        states.append((copy.deepcopy(env), info))
        _, _, is_over, _, info = env.step(generate(model, tokenizer, info))
        legal.append(not (info["hint"] or info["fallback"]))
    return info["score"], legal, states


def evaluate(stage, model, tokenizer):
    scores, legal, _ = zip(*(play(model, tokenizer, seed) for seed in TEST_SEEDS), strict=True)
    share = fmean(each for episode in legal for each in episode)
    print(
        f"{stage}: {share:.0%} of replies are legal; the mean score is {fmean(scores):.1f}, of {scores}",
        flush=True,
    )


def fine_tune(model, tokenizer, path):
    with Path(path).open(encoding="utf-8") as file:
        rows = [row for row in map(json.loads, file) if row["split"] == "train" and row["player"] == TEACHER]
    chosen = random.Random(0).sample(rows, min(EXAMPLES, len(rows)))
    dataset = Dataset.from_list(
        [{"prompt": row["messages"][:-1], "completion": row["messages"][-1:]} for row in chosen]
    )
    config = SFTConfig(
        num_train_epochs=1, per_device_train_batch_size=1, learning_rate=2e-4, **ON_ANY_MACHINE
    )
    SFTTrainer(model, config, train_dataset=dataset, processing_class=tokenizer).train()


def reinforce(model, tokenizer):
    """Several replies are tried in each state that the model has met, and each earns its advantage there."""
    states = [state for seed in TRAINING_SEEDS for state in play(model, tokenizer, seed)[2]]
    dataset = Dataset.from_list(
        [{"prompt": chat(info), "state": place} for place, (_, info) in enumerate(states)]
    )

    def advantage(completions, state, **_):
        rewards = []
        for completion, place in zip(completions, state, strict=True):
            _, reward, _, _, info = copy.deepcopy(states[place][0]).step(completion[0]["content"])
            rewards.append(REFUSED if info["hint"] or info["fallback"] else reward)
        return rewards

    config = GRPOConfig(
        max_steps=GRPO_STEPS,
        num_generations=REPLIES_A_STEP,
        per_device_train_batch_size=REPLIES_A_STEP,
        max_completion_length=MOST_REPLY_TOKENS,
        learning_rate=1e-5,
        **ON_ANY_MACHINE,
    )
    GRPOTrainer(model, advantage, config, train_dataset=dataset, processing_class=tokenizer).train()


def main(examples, name="HuggingFaceTB/SmolLM2-135M-Instruct"):
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32),
        AutoTokenizer.from_pretrained(name),
    )
    model.requires_grad_(False)
    model.model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    evaluate("before", model, tokenizer)
    fine_tune(model, tokenizer, examples)
    evaluate("after fine-tuning", model, tokenizer)
    reinforce(model, tokenizer)
    evaluate("after GRPO", model, tokenizer)
    model.save_pretrained("trained")
    tokenizer.save_pretrained("trained")


if __name__ == "__main__":
    main(*sys.argv[1:])
