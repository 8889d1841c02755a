from contextlib import ExitStack

from reprior_worker.devices import free_card

CARDS = ["first", "second"]


def test_workers_take_free_cards_and_then_share_them_evenly(tmp_path):
    with free_card(CARDS, tmp_path) as own:
        with ExitStack() as others:
            assert [own, *(others.enter_context(free_card(CARDS, tmp_path)) for _ in range(3))] == [0, 1, 0, 1]
        with free_card(CARDS, tmp_path) as later:
            assert later == 1
