"""Why a policy acts as it does: LIME, attention and permutation importance."""
