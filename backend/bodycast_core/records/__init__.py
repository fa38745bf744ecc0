"""The frozen records that the stages make and `result.npz` stores."""
