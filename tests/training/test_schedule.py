from hopsage.training.schedule import Schedule


def test_the_rate_warms_up_holds_and_decays():
    schedule = Schedule.of(1000, patience=2)
    rates = [schedule.rate(step) for step in range(1, 1001)]
    assert rates[:20] == sorted(rates[:20]) and rates[0] < 0.1
    assert set(rates[19:600]) == {1}
    assert rates[600:] == sorted(rates[600:], reverse=True) and 0 < rates[-1] < 0.01


def test_a_level_figure_starts_a_decay_that_suits_the_best_step():
    schedule = Schedule.of(10_000, patience=2)
    best = [schedule.observe(30 * (check + 1), figure) for check, figure in enumerate([0.1, 0.3, 0.29, 0.28])]
    assert best == [True, True, False, False]
    assert (schedule.decay_start, schedule.steps) == (120, 160)
