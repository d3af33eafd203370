"""From a config to points, from points to units, and the stages that compute them."""
