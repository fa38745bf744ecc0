"""Hair: a solid volume of the style that the photo shows, under alpha cards."""
