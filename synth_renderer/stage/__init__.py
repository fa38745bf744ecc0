"""Everything around the person: camera, light, backdrop and props."""
