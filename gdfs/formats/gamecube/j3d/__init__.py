"""J3D: BMD and BDL models, and BMT materials."""
