from conformance import manual


def test_the_list_of_instructions_is_current():
    page = manual.PAGE.read_text(encoding="utf-8")
    assert manual.listing() in page, manual.__doc__
