"""Why a run fails. `symptoms` sees what happened, `causes` proposes remedies, and `trials` decides among them."""
