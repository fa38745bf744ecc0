"""The networks' architectures, their weights and their input crops. The stages run them."""
