"""Seat a language model, and measure it in the arena. It needs `pip install transformers torch`.

From this folder, `clans arena language_model:policy --field counter` measures it at more length.
For a model behind a service, `reply` would send the prompt there instead.
"""

import os

from transformers import pipeline

from clans_env.agents import TextPolicy
from clans_env.arena import evaluate

MODEL = os.environ.get("MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
generate = pipeline("text-generation", MODEL, dtype="float32")


def reply(prompt: str) -> str:
    # A prompt ends with the form of an answer. A small model would copy it, letters and all, so
    # its reply is begun for it, as in "Move: place ". A larger one should be left to reason first.
    start = " ".join(prompt.splitlines()[-1].split()[:2]) + " "
    chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": start}]
    answers = generate(chat, max_new_tokens=12, do_sample=False)
    return answers[0]["generated_text"][-1]["content"]


policy = TextPolicy(reply, rounds=0)  # past rounds make a prompt longer, and so slower

if __name__ == "__main__":
    result = evaluate(policy, "random", num_players=2, games=2, max_rounds=1)  # a short trial
    print(result)
