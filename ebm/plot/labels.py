"""The axis label of each quantity, and names as plain text."""

LABELS = {
    "energy_per_site": "energy per site $e$",
    "magnetization": "magnetisation $m$",
    "abs_magnetization": "magnetisation $|m|$",
    "specific_heat": "specific heat $c$",
    "susceptibility": r"susceptibility $\chi$",
    "binder": "Binder ratio $U$",
}
SPATIAL_LABELS = {
    "correlation_length": r"correlation length $\xi$",
    "correlation_ratio": r"$\xi / L$",
    "connected_length": r"connected length $\xi_c$",
    "staggered_magnetization": "staggered magnetisation $|m_s|$",
    "staggered_susceptibility": r"staggered susceptibility $\chi_s$",
    "staggered_binder": "staggered Binder ratio $U_s$",
}
GLASS_LABELS = {
    "overlap": r"overlap $\langle q \rangle$",
    "link_overlap": "link overlap $q_l$",
    "glass_susceptibility": r"glass susceptibility $\chi_{SG}$",
    "glass_binder": "glass Binder ratio $g$",
    "glass_correlation_length": r"glass correlation length $\xi$",
}
POTENTIAL_LABELS = {
    "free_energy_per_site": "free energy per site $f$",
    "entropy_per_site": "entropy per site $s$",
    "energy_per_site": LABELS["energy_per_site"],
    "log_partition": r"$\ln Z$",
}
ALL_LABELS = LABELS | SPATIAL_LABELS | GLASS_LABELS
COMPARISON_LABELS = {
    "n_parameters": "parameters",
    "seconds": "training time (s)",
    "log_likelihood": r"$\ln P$ per row",
    "difference": r"$\ln P$ from the best",
    "kl": "KL divergence",
    "means_rms": r"rms error of $\langle s_i \rangle$",
    "correlations_rms": r"rms error of $\langle s_i s_j \rangle$",
    "tau": r"mixing time $\tau$ (sweeps)",
}


def literal(name: object) -> str:
    """A user's name, such that dollars start no formula and an underscore hides no legend entry."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
