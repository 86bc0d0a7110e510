"""Play one game through PettingZoo's AEC API, with random legal moves."""

from clans_env import clans_v1, describe_action

env = clans_v1.env(num_players=3)
env.reset(seed=0)
for seat, agent in enumerate(env.agents):
    env.action_space(agent).seed(seat)

rewards = {}
for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        rewards[agent] = reward
        env.step(None)
    else:
        action = env.action_space(agent).sample(observation["action_mask"])
        print(f"{agent}: {describe_action(action)}")
        env.step(action)

print("Rewards:", rewards)
