"""The law of a component: where its rows lie, given its covariance."""
