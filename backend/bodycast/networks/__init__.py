"""The networks. `loading` gives them; `looking` runs them before the fit, `inference` after."""
