"""Train MaskablePPO against card counters, and save it as a policy. Needs the `train` extra."""

from sb3_contrib import MaskablePPO

from clans_env.integrations.sb3 import ClansPolicy, ClansVecEnv, export_weights

env = ClansVecEnv(num_envs=64, num_players=3, opponents="counter", seed=0)
model = MaskablePPO(ClansPolicy, env, n_steps=32, batch_size=512, n_epochs=2, seed=0, verbose=1)
model.learn(total_timesteps=4096)  # a taste: real runs take millions
export_weights(model, "my_policy.npz")  # clans arena my_policy.npz counter
