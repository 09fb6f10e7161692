"""g_θ, the invertible transform that aligns a space with citations."""
