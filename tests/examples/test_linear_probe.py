from examples import linear_probe


def test_the_probe_finds_the_classes_and_the_control_finds_none(capsys):
    linear_probe.main()
    rows = [line.replace("%", "").split() for line in capsys.readouterr().out.splitlines()[2:]]
    (_, unridged), (_, chosen), (memorised, control), (_, chosen_control) = (map(float, row[-2:]) for row in rows)
    assert chosen > 85
    assert chosen > unridged + 20
    assert memorised == 100
    assert 14 < control < 26  # three standard errors about chance
    assert 14 < chosen_control < 26
