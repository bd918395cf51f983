"""The table of recipes. Importing it loads none of them."""

PAPER_RECIPES = {
    "cepstral": "training.recipes.cepstral:RECIPE",
    "landmark": "training.recipes.landmark:RECIPE",
    "paralinguistic": "training.recipes.paralinguistic:RECIPE",
}
"""Each is a `base.Recipe`."""

TRAINERS = {
    **dict.fromkeys(PAPER_RECIPES, "training.train:train"),
    "articulation": "training.articulation.recipe:train",
}
"""Each takes a `Job`, writes its `out`, and returns the `Bundle`, or the `Evaluated` of a table."""
