import numpy as np
import pytest
from numpy.testing import assert_allclose


def assert_fitted(screen, degree=1):
    """The curve on the screen is NumPy's for the points in the table."""
    x, y, _, _ = screen.table()
    grid, heights = screen.drawn("#curve").T
    assert_allclose(heights, np.polyval(np.polyfit(x, y, degree), grid), atol=1e-9)


def test_the_first_view_shows_the_fit_its_residuals_and_leverage(desktop):
    x, y, r, leverage = desktop.table()
    slope, height = np.polyfit(x, y, 1)
    assert_fitted(desktop)
    assert_allclose(desktop.numbers("#equation"), [height, slope], atol=5e-4)
    assert_allclose(r, y - height - slope * x, atol=5e-3)
    assert_allclose(leverage, 1 / len(x) + (x - x.mean()) ** 2 / (len(x) * x.var()), atol=5e-3)
    assert_allclose(desktop.drawn("#residuals").reshape(-1, 4).T, [x, y, x, height + slope * x])
    assert desktop.page.eval_on_selector("#residuals", "path => getComputedStyle(path).strokeDasharray") != "none"


def test_mouse_drags_adds_and_removes(desktop):
    mouse = desktop.page.mouse
    mouse.move(*desktop.pixel(1, 0))
    mouse.down()
    mouse.move(*desktop.pixel(2, -3), steps=10)
    assert_allclose(desktop.table()[:2, 5], [2, -3], atol=0.02)
    assert_fitted(desktop)
    mouse.move(1270, 790)
    mouse.up()
    assert desktop.table()[:2, 5].tolist() == [5, -3.5]
    assert desktop.table().shape[1] == 9

    mouse.dblclick(*desktop.pixel(-3, 2))
    assert_allclose(desktop.table()[:2, 9:], [[-3], [2]], atol=0.02)
    mouse.dblclick(*desktop.pixel(2.2, 1.9))
    assert 2.2 not in desktop.table()[0]
    assert desktop.table().shape[1] == 9
    assert_fitted(desktop)


def test_touch_drags_adds_and_removes(phone):
    session = phone.page.context.new_cdp_session(phone.page)

    def swipe(start, end):
        for step, place in enumerate(np.linspace(phone.pixel(*start), phone.pixel(*end), 5).tolist()):
            touch = {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": place[0], "y": place[1]}]}
            session.send("Input.dispatchTouchEvent", touch)
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    phone.page.touchscreen.tap(*phone.pixel(-3, 2.5))
    phone.page.wait_for_selector(".point >> nth=9")
    assert_allclose(phone.table()[:2, 9], [-3, 2.5], atol=0.05)
    phone.page.tap("#remove")
    assert phone.table().shape[1] == 9

    swipe((0.45, 0.55), (0.45, 2.55))  # under the buttons of two points, and nearer to the earlier
    assert_allclose(phone.table()[:2, 4:6].T, [[0.1, 2.9], [1, 0]], atol=0.05)
    assert phone.page.evaluate("scrollY") == 0
    assert_fitted(phone)

    swipe((3, -2.8), (3, -0.5))
    phone.page.wait_for_function("() => scrollY > 0")
    assert phone.table().shape[1] == 9


def test_keyboard_moves_adds_and_removes(desktop):
    def press(*keys):
        for key in keys:
            desktop.page.keyboard.press(key)

    press("Tab", "Tab", "ArrowRight", "Shift+ArrowUp", "Enter")
    assert desktop.table()[:2, 1].tolist() == [-3.1, -1.7]
    assert desktop.page.get_attribute(":focus", "aria-label") == "Point 2 at −3.10, −1.70"
    press("Delete", "ArrowDown")
    assert desktop.table()[:2, 1].tolist() == [-2.1, -0.3]
    assert_fitted(desktop)
    press(*["Delete"] * 8)
    assert "no points" in desktop.text("#notes")
    assert desktop.drawn("#curve").size == 0
    press("Enter")
    assert "single point" in desktop.text("#notes")
    assert_allclose(desktop.drawn("#curve")[:, 1], desktop.table()[1, 0])


def test_noise_leaves_earlier_lines_until_a_reset(desktop):
    before, curve = desktop.table(), desktop.drawn("#curve")
    desktop.press("Add noise").press("Add noise")
    assert desktop.page.locator("#ghosts path").count() == 2
    assert_allclose(desktop.drawn("#ghosts path >> nth=0"), curve)
    assert 0.2 < np.std(desktop.table()[1] - before[1]) < 1
    assert_fitted(desktop)
    desktop.press("Reset")
    assert desktop.page.locator("#ghosts path").count() == 0
    assert_allclose(desktop.table(), before)


def test_switches(desktop):
    page = desktop.page
    page.fill("#degree", "3")
    assert_fitted(desktop, degree=3)
    page.fill("#ridge", "3")
    assert_allclose(desktop.numbers("#balance b"), [0, *10 * desktop.numbers("#equation")[1:]], rtol=0.01)

    page.get_by_text("Total", exact=True).click()
    assert "Ridge does not combine" in desktop.text("#notes")
    assert page.locator(".unused").all_text_contents() == ["3", "10"]
    points, feet = desktop.drawn("#residuals").reshape(-1, 2, 2).swapaxes(0, 1)
    assert_allclose((points - feet) @ np.ptp(desktop.drawn("#curve"), axis=0), 0, atol=1e-9)

    desktop.press("Reset")
    assert page.is_checked("[value=squared]")
    assert (page.input_value("#degree"), desktop.text("#notes")) == ("1", "")


def test_a_lost_server_is_reported_and_found_again(desktop):
    desktop.page.route("**/fit", lambda route: route.abort(), times=1)
    assert "does not answer" in desktop.press("Add noise").text("#notes")
    assert desktop.drawn("#curve").size == 0
    assert_fitted(desktop.press("Add noise"))


def test_nothing_overflows_a_small_phone(phone):
    phone.page.set_viewport_size({"width": 320, "height": 568})
    phone.page.focus(".point >> nth=8")
    for _ in range(2):
        phone.page.keyboard.press("Shift+ArrowRight")
    phone.page.fill("#degree", "7")
    assert phone.settled().page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_line_is_solved_and_no_guess_beats_it(desktop):
    x, y, _, _ = desktop.table()
    guesses, best, solved = desktop.step("Guess 60 lines")
    assert desktop.page.locator("#ghosts path").count() == guesses
    assert best > solved == pytest.approx(np.polyfit(x, y, 1, full=True)[1][0], abs=5e-4)


def test_residuals_balance(desktop):
    before = desktop.press("Balance").table()
    up, down, one_way, other_way = desktop.step("Throw a point across")
    x, y, r, _ = desktop.table()
    assert np.count_nonzero(y != before[1]) == 1
    assert up == down == pytest.approx(r[r > 0].sum(), abs=0.03)
    assert one_way == other_way == pytest.approx(np.maximum(x * r, 0).sum(), abs=0.1)
    assert desktop.numbers("#balance b").tolist() == [0, 0]


def test_an_outlier_at_the_edge_moves_the_line_more(desktop):
    desktop.press("Outliers")
    assert desktop.step("Lift the middle point").tolist() == [3, 0.33, 0.11]  # the leverage is 1/9
    assert desktop.step("Lift the edge point").tolist() == [3, 1.13, 0.38]  # 1/9 + 16/60
    for loss in ("Huber", "Absolute"):
        desktop.page.get_by_text(loss, exact=True).click()
        grid, heights = desktop.drawn("#curve").T
        assert_allclose(heights, 0.3 * grid, atol=1e-6)


def test_noise_makes_the_estimate_vary(desktop):
    desktop.press("Noise")
    for count in (6, 60):
        mean, deviation = desktop.step(f"20 samples of {count} points")
        expected = 0.5 / np.linalg.norm(np.linspace(-4, 4, count))
        assert deviation == pytest.approx(expected, rel=0.4)
        assert mean == pytest.approx(0.3, abs=3 * expected / np.sqrt(20))
        assert desktop.page.locator("#ghosts path").count() == 20


def test_a_point_between_clusters_has_no_say_in_the_slope(desktop):
    curve = desktop.press("Clusters").drawn("#curve")
    before, after = desktop.step("Lift it in the middle")
    assert before == after
    assert_allclose((desktop.drawn("#curve") - curve)[:, 1], 3 / 9)
    before, after = desktop.step("Lift it off centre")
    assert after < before - 0.04


def test_a_step_gives_way_to_the_next_press(desktop):
    desktop.press("Noise")
    desktop.page.evaluate("for (const name of ['.step button', '#clear']) document.querySelector(name).click()")
    desktop.page.wait_for_selector(".step output:empty >> nth=1", state="attached")
    assert desktop.table().size == desktop.page.locator("#ghosts path").count() == 0
