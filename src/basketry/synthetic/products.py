"""What the synthetic shop sells. Every product, price and bundle is invented."""

# For each category, its products from the most popular to the least, with prices in cents.
SHELVES = {
    "Coffee and tea": {
        "Coffee beans": 1190, "Paper filters": 340, "Breakfast tea": 520, "Stoneware mug": 850,
        "Green tea": 610, "Tea strainer": 430, "Glass teapot": 2150, "Pour-over dripper": 1790,
        "Milk frother": 1450, "Hand grinder": 3200,
    },
    "Pantry": {
        "Olive oil": 940, "Tinned tomatoes": 140, "Dark chocolate": 290, "Parmesan": 690,
        "Honey": 630, "Basil pesto": 380, "Sea salt": 260, "Oat biscuits": 240,
        "Pizza flour": 310, "Dried yeast": 150, "Rye flour": 330, "Pasta flour": 320,
    },
    "Kitchen": {
        "Tea towel": 490, "Wooden spoon": 320, "Mixing bowl": 1150, "Chopping board": 1690,
        "Dough scraper": 450, "Pizza cutter": 790, "Kitchen scale": 1850, "Proofing basket": 1490,
        "Pizza stone": 2790, "Drying rack": 1390, "Cast-iron pot": 4900, "Pasta machine": 3950,
    },
    "Garden": {
        "Potting soil": 650, "Basil seeds": 220, "Clay pot": 470, "Garden gloves": 720,
        "Tomato seeds": 240, "Plant labels": 280, "Trowel": 890, "Watering can": 1590,
        "Bird seed": 580, "Pruning shears": 1950, "Bird feeder": 1690,
    },
    "Outdoors": {
        "Water bottle": 1290, "Sun cream": 870, "Charcoal": 890, "Firelighters": 310,
        "Gas canister": 590, "Grill tongs": 960, "Head torch": 1890, "Picnic blanket": 2450,
        "Camping pan": 1750, "Cool bag": 1650, "Camping stove": 3400, "Kettle grill": 6900,
    },
    "Party": {
        "Birthday card": 280, "Wrapping paper": 330, "Paper napkins": 230, "Ribbon": 190,
        "Balloons": 290, "Cake candles": 180, "Paper plates": 320, "Paper cups": 270,
        "Bunting": 750, "String lights": 1490,
    },
    "Stationery": {
        "Notebook": 680, "Pencils": 350, "Sticky tape": 210, "Envelopes": 290, "Sketchbook": 990,
        "Ink bottle": 760, "Brush set": 1180, "Watercolours": 2190, "Fountain pen": 2850,
    },
    "Home": {
        "Hand soap": 420, "Batteries": 540, "Scented candle": 1090, "Matches": 120,
        "Light bulb": 460, "Bath salts": 740, "Bath towel": 1790, "Photo frame": 1250,
        "Glass vase": 1590, "Wool throw": 4400,
    },
}  # fmt: skip

# Products that sell together, each bundle with its weight. A category's favourite weighs 10.
BUNDLES = (
    (4.0, ("Coffee beans", "Paper filters", "Pour-over dripper", "Hand grinder")),
    (2.5, ("Rye flour", "Dough scraper", "Proofing basket", "Cast-iron pot")),
    (4.0, ("Pizza flour", "Dried yeast", "Tinned tomatoes", "Pizza cutter", "Pizza stone")),
    (2.0, ("Pasta flour", "Drying rack", "Pasta machine")),
    (5.0, ("Potting soil", "Basil seeds", "Clay pot", "Watering can")),
    (3.5, ("Bird seed", "Bird feeder")),
    (1.5, ("Charcoal", "Firelighters", "Grill tongs", "Kettle grill")),
    (2.0, ("Gas canister", "Camping pan", "Camping stove")),
    (6.0, ("Balloons", "Cake candles", "Paper plates", "Paper cups", "Bunting")),
    (9.0, ("Birthday card", "Wrapping paper", "Ribbon")),
    (3.0, ("Sketchbook", "Brush set", "Watercolours")),
    (2.5, ("Notebook", "Ink bottle", "Fountain pen")),
    (3.0, ("Green tea", "Tea strainer", "Glass teapot")),
    (3.0, ("Scented candle", "Bath salts", "Bath towel")),
    (3.0, ("Head torch", "Batteries")),
)

# Each product's substitute, at the same price. The same customers buy both, but never on one trip.
SUBSTITUTES = {
    "Olive oil": "Rapeseed oil",
    "Hand soap": "Hand wash",
    "Tea towel": "Dish cloth",
    "Water bottle": "Drinking flask",
}

DEPARTMENTS = {
    "Food and drink": ("Coffee and tea", "Pantry"),
    "Household": ("Kitchen", "Home"),
    "Open air": ("Garden", "Outdoors"),
    "Paper goods": ("Party", "Stationery"),
}

REGIONS = ("North", "East", "South", "West")
# The one bundle that sells better in one region than in the others.
FAVOURITE_REGION, REGIONAL_BUNDLE = "North", ("Bird seed", "Bird feeder")
