"""Marking a class: from the downloaded submissions to grades, feedback and a gradebook."""
