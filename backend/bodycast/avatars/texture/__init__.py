"""The avatar's atlases: the views projected onto the mesh, and the rest inpainted."""
