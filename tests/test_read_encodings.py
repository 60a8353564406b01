"""Text in a code page gives the names that were typed, or a note that shows how they came out."""

import io
import random

import pytest
from contents import refusal, sets_of

import basketry as bk

NAMES = [
    ("cp1252", "Café crème,Éclair,Œufs,Pâté,Bière,Gâteau,Maïs,Rosé,milk"),
    ("cp1252", "Käse,Öl,Größe,Brötchen,Äpfel,Weißbier,Süßes,milk"),
    ("cp1252", "piña,jamón,azúcar,Plátano,Champú,Açúcar,Açaí,Pão,Promoção,milk"),
    ("cp1252", "Smør,Blåbær,Rødvin,Mjölk,Jäätelö,Brauð,milk"),
    ("cp1252", "£5 voucher,Kellogg\u2019s,5 €,½ l,Tea \u2013 big,Coke®,Oreo™,milk"),
    ("cp1251", "чай,молоко,Хлеб,Масло сливочное,яйца,Кофе,Пакет"),
    ("gbk", "牛奶,面包,鸡蛋,全脂牛奶,酸奶,矿泉水,苹果,方便面"),
]


@pytest.mark.parametrize(("encoding", "names"), NAMES, ids=range(len(NAMES)))
def test_a_few_names_show_the_code_page(encoding, names):
    for seed in range(25):
        rng = random.Random(seed)
        items = rng.choices(rng.sample(names.split(","), 4), k=rng.choice([8, 30]))
        lines = "order,item\r\n" + "".join(f"{at // 3},{item}\r\n" for at, item in enumerate(items))
        baskets = bk.read(io.BytesIO(lines.encode(encoding)), basket="order", item="item")
        assert set(baskets.items()["item"]) == set(items)


@pytest.mark.parametrize("name", ["Kellogg\u2019s", "5 €", "Açaí", "Öl", "piña \u2013 big", "½ l"])
def test_one_accent_is_enough_for_windows_1252(name, saved):
    assert sets_of(bk.read(saved(f"{name},tea\n".encode("cp1252")))) == [{name, "tea"}]


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8", "Größe"), ("cp1252", "Größe"), ("cp1251", "молоко")]
)
def test_a_first_accent_far_down(encoding, name, saved):
    path = saved(("o,i\n" + "1,tea\n" * 200_000 + f"2,{name}\n" * 9).encode(encoding))
    assert sets_of(bk.read(path, basket="o", item="i")) == [{"tea"}, {name}]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("shift", ["", "x"])
def test_a_character_may_straddle_the_sample_and_the_blocks(encoding, shift, saved):
    names = ["全脂牛奶" * 40, "矿泉水" * 50]
    path = saved((f"o,i{shift}\n" + f"1,{names[0]}\n1,{names[1]}\n" * 2000).encode(encoding))
    assert sets_of(bk.read(path, basket="o", item=2)) == [set(names)]


def test_a_guess_shows_names_as_they_were_read(saved):
    path = saved("Paragon;Towar;Ilość\n1;masło;1\n1;chleb;2\n".encode("cp1250"))
    options = {"basket": "Paragon", "item": "Towar"}
    (note,) = bk.read(path, **options).notes
    assert "as cp1252" in note and "'mas³o'" in note and "`encoding`" in note
    assert "read as cp1252: if that is wrong, give `encoding`" in refusal(
        path, **options, quantity="Ilość"
    )
    baskets = bk.read(path, **options, encoding="cp1250")
    assert sets_of(baskets) == [{"masło", "chleb"}] and not baskets.notes
