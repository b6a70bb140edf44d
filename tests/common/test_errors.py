from pitwatch.errors import suggest


def test_the_nearest_choice_is_suggested_as_it_is_spelled():
    assert suggest("HELMIT", ["person", "Helmet"]) == "Did you mean 'Helmet'?"


def test_with_nothing_near_every_choice_is_listed():
    assert suggest("truck", iter(["person", "helmet"])) == "Choose from: person, helmet."
