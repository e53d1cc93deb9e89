"""A made-up shop for `hopsage demo`, in which a reader can tell at a glance whether a list makes sense."""

import numpy as np
import pandas as pd

SHOPPERS = 1_500

# Department -> one line per interest within it: "variants: products". Each product comes in each variant.
SHELVES = {
    "Cooking": [
        "Cast-iron, Stainless, Copper: skillet, saucepan, stockpot, roasting pan, wok",
        "Non-stick, Silicone, Ceramic: loaf tin, muffin tray, pie dish, cake mould",
        "Japanese, Forged, Walnut-handled: chef's knife, paring knife, cleaver, carving fork",
    ],
    "Camping": [
        "Lightweight, Four-season, Waterproof: two-person tent, sleeping bag, bivvy, sleeping mat, tarp",
        "Titanium, Folding, Compact: camp stove, mess kit, spork, fire pit",
        "Ultralight, Rugged, Alpine: rucksack, hiking boots, trekking poles, gaiters",
    ],
    "Coffee and tea": [
        "Barista, Polished, Precision: espresso machine, tamper, milk jug, burr grinder, portafilter",
        "Ethiopian, Colombian, Sumatran: coffee beans, filter roast, cold brew, decaf blend",
        "Jasmine, Smoked, First-flush: green tea, oolong, black tea, white tea",
    ],
    "Cycling": [
        "Carbon, Aero, Racing: road bike, wheelset, saddle, drop handlebar, bottle cage",
        "Trail, Downhill, Enduro: mountain bike, suspension fork, knee pads, full-face helmet",
        "Reflective, City, Commuter: pannier, bike lock, mudguards, cycling cape",
    ],
    "Gardening": [
        "Heirloom, Organic, Early: tomato seeds, carrot seeds, seed potatoes, onion sets, runner beans",
        "Potted, Variegated, Miniature: monstera, fern, rubber plant, orchid",
        "Long-handled, Ash, Heavy-duty: spade, rake, hoe, hedge shears",
    ],
    "Music": [
        "Vintage, Sunburst, Left-handed: electric guitar, acoustic guitar, bass guitar, ukulele, banjo",
        "Maple, Birch, Jazz: snare drum, drumsticks, kick drum, floor tom",
        "Studio, Analogue, USB: microphone, mixer, synthesiser, drum machine",
    ],
    "Painting": [
        "Student, Artist's, Pocket: watercolour set, sable brush, cotton paper, mixing palette, gouache set",
        "Professional, Classic, Large: oil paint set, easel, stretched canvas, palette knife",
        "Soft, Fine, Tinted: charcoal sticks, graphite pencils, pastels, sketchbook",
    ],
    "Photography": [
        "Full-frame, Weather-sealed, Stabilised: mirrorless camera, zoom lens, macro lens, portrait lens, telephoto",
        "35 mm, Medium-format, Retro: film camera, colour film, slide film, developing tank",
        "Portable, Bi-colour, Dimmable: softbox, ring light, LED panel, strobe",
    ],
    "Fitness": [
        "Cushioned, Breathable, Marathon: running shoes, running socks, race vest, running cap, insoles",
        "Cork, Natural, Travel: yoga mat, yoga block, bolster, meditation cushion",
        "Adjustable, Olympic, Steel: dumbbells, barbell, squat rack, kettlebell",
    ],
    "Games": [
        "Wooden, Magnetic, Tournament: chess set, go board, backgammon set, draughts set, dominoes",
        "Wireless, Backlit, Pro: game controller, gaming mouse, gaming keyboard, headset",
        "Dragon, Dungeon, Wizard: dice set, miniatures, campaign book, battle map",
    ],
}


def generate_shop(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Interactions (user_id, item_id, time) and items (item_id, title, department, price)."""
    random = np.random.default_rng(seed)
    items = _catalogue(random)
    interest = items.pop("interest").to_numpy()
    department = pd.factorize(items["department"])[0]
    popularity = random.lognormal(sigma=0.8, size=len(items))

    def among(shelf: np.ndarray) -> np.ndarray:
        return np.asarray(popularity * shelf / popularity[shelf].sum())

    baskets = []
    for _ in range(SHOPPERS):
        # Mostly the shopper's own interests, sometimes the rest of those departments, now and then anything.
        favourites = random.choice(len(items), random.integers(1, 3))
        own, near = np.isin(interest, interest[favourites]), np.isin(department, department[favourites])
        taste = 0.8 * among(own) + 0.17 * among(near) + 0.03 * popularity / popularity.sum()
        baskets.append(random.choice(len(items), 3 + random.poisson(7 * len(favourites)), replace=False, p=taste))

    bought = np.concatenate(baskets)
    interactions = pd.DataFrame(
        {
            "user_id": [f"u{shopper}" for shopper, basket in enumerate(baskets, 1) for _ in basket],
            "item_id": items["item_id"].to_numpy()[bought],
            "time": np.datetime64("2025-01-01", "s") + random.integers(365 * 24 * 3600, size=len(bought)),
        }
    )
    return interactions.sort_values("time", kind="stable", ignore_index=True), items


def _catalogue(random: np.random.Generator) -> pd.DataFrame:
    rows: list[tuple[str, str, str, float, str]] = []
    for department, interests in SHELVES.items():
        for interest in interests:
            variants, products = (part.split(", ") for part in interest.split(": "))
            for product in products:
                prices = np.ceil(random.lognormal(3.5, 0.6) * random.uniform(0.8, 1.3, len(variants))) - 0.01
                for variant, price in zip(variants, prices.round(2), strict=True):
                    rows.append((f"i{len(rows) + 1}", f"{variant} {product}", department, price, interest))
    return pd.DataFrame(rows, columns=["item_id", "title", "department", "price", "interest"])
