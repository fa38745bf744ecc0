"""The perception stage's output for a photo, with its job."""

from bodycast import Options, pipeline
from bodycast.job import load_job
from bodycast.subjects import Subjects


def subjects_in(photo, **options):
    job = load_job(Options(**options))
    return Subjects(pipeline.observe(photo, job), job)
