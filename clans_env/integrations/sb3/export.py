"""From a trained MaskablePPO to a policy that needs no torch."""

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from clans_env.agents.networks.policy import NetworkPolicy
from clans_env.agents.networks.weights import Weights
from clans_env.envs.spaces import version_of_space
from clans_env.integrations.sb3.normalization import check_raw
from clans_env.integrations.sb3.policy import ClansPolicy
from clans_env.support.checks import brief
from clans_env.support.files import JsonTable, PathLike

_ACTIVATIONS: dict[type, str] = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def export_weights(model: MaskablePPO, path: PathLike) -> None:
    """Write a weights file that `load_policy` runs, from a `ClansPolicy` or a stock "MlpPolicy"."""
    if not isinstance(model, MaskablePPO):
        raise ValueError(f"export_weights takes a MaskablePPO model, not {brief(model)}.")
    remedy = (
        "A weights file cannot hold VecNormalize's statistics. Train with norm_obs=False, or use "
        "model.save and load_zip."
    )
    if (normalizer := model.get_vec_normalize_env()) is not None and normalizer.norm_obs:
        raise ValueError(remedy)
    check_raw(model, remedy)  # a loaded model has no env to ask
    exported = without_torch(model.policy)
    if exported is None:
        raise ValueError(
            'Only ClansPolicy, and "MlpPolicy" with Tanh or ReLU on unchanged observations, can '
            "be exported. For other networks, use model.save and load_zip."
        )
    exported.save(path)


def without_torch(policy: MaskableActorCriticPolicy) -> NetworkPolicy | None:
    if isinstance(policy, ClansPolicy):
        return policy.network.to_policy()
    if (
        type(policy) is not MaskableActorCriticPolicy
        or policy.features_extractor_class is not FlattenExtractor
        or policy.activation_fn not in _ACTIVATIONS
        or (env_version := version_of_space(policy.observation_space)) is None
    ):
        return None
    network: JsonTable = {"kind": "mlp", "activation": _ACTIVATIONS[policy.activation_fn]}
    towers = {
        "actor": [*policy.mlp_extractor.policy_net, policy.action_net],
        "critic": [*policy.mlp_extractor.value_net, policy.value_net],
    }
    arrays = {}
    for tower, modules in towers.items():
        linears = [module for module in modules if isinstance(module, nn.Linear)]
        network[tower] = [linear.out_features for linear in linears[:-1]]
        for level, linear in enumerate(linears):
            for part, tensor in linear.named_parameters():
                arrays[f"{tower}{level}.{part}"] = tensor.detach().cpu().numpy().copy()
    return NetworkPolicy(Weights(network, arrays, env_version))
