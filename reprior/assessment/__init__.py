"""A classifier's scores in, a result out. Nothing here loads torch or LightGBM."""
