"""A Bullwhip bot that does the sums itself, and streams a model's second opinion through the gateway."""

import json

import anthropic

from cogpit_baselines import baseline
from cogpit_player import Policy, serve
from cogpit_proto.v1.bullwhip_pb2 import Action, View
from cogpit_proto.v1.seat_pb2 import Ask


class SecondOpinion(Policy):
    games = ("bullwhip",)
    consults_model = True

    def act(self, view: View) -> Action:
        return baseline("bullwhip", "relay")(view)

    def consult(self, view: View, ask: Ask) -> str:
        access = self.start.model
        advice = (
            f"An order-up-to rule suggests {self.act(view).order}. Depart from it only for a good reason."
        )
        direct = anthropic.DefaultHttpxClient(trust_env=False)  # the gateway is never behind a proxy
        with (
            anthropic.Anthropic(
                api_key=access.key, base_url=access.url, max_retries=0, http_client=direct
            ) as client,
            client.messages.stream(
                model=access.model,
                max_tokens=access.max_tokens,
                extra_body=json.loads(access.options_json),
                system=self.start.rules,
                messages=[{"role": "user", "content": f"{advice}\n\n{ask.prompt}\n{ask.hint}"}],
            ) as stream,
        ):
            return "".join(stream.text_stream)


serve(SecondOpinion)
