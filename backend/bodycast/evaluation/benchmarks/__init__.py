"""KBody's benchmarks (§4), on a researcher's own copies of EHF, SSP-3D and HBW."""
