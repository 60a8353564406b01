"""The options that a refusal proposes, on files in the shape of real exports."""

import re

import polars as pl
import pytest

import basketry as bk

EXPORTS = {
    "Shopify": (
        """Name,Email,Total,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Billing Name
        #1,a@x.org,11.00,2,tea,4.00,T1,Ann
        #1,a@x.org,,1,milk,3.00,,
        #2,a@x.org,7.00,1,tea,4.00,T1,Ann
        #2,a@x.org,,1,milk,3.00,,
        #3,b@x.org,4.00,1,tea,4.00,T1,Bo""",
        "basket Name; item Lineitem name; quantity Lineitem quantity; price Lineitem price",
    ),
    "Square": (
        """Date,Time,Item,Qty,Price Point Name,SKU,Gross Sales,Discounts,Net Sales,Transaction ID
        2025-05-01,09:00:00,Tea,2.0,Regular,,$6.00,$0.00,$6.00,A1
        2025-05-01,09:00:00,Bun,1.0,Regular,,$3.00,-$0.50,$2.50,A1
        2025-05-02,10:10:00,Tea,1.0,Large,,"$1,004.00",$0.00,"$1,004.00",A2""",
        "basket Transaction ID; item Item; quantity Qty; value Net Sales",
    ),
    "Olist": (
        """order_id,order_item_id,product_id,seller_id,price,freight_value
        a,1,p1,s1,10.00,2.00
        a,2,p2,s2,5.00,1.00
        b,1,p1,s1,10.00,2.00""",
        "basket order_id; item product_id; value price",
    ),
    "Instacart": (
        """order_id,product_id,add_to_cart_order,reordered
        1,1,1,1
        1,2,2,0
        2,1,1,1""",
        "basket order_id; item product_id",
    ),
    "line numbers in tens": (
        """Order,Item No,Article,Units,Amount,Order Total
        7,10,tea,1,4,10
        7,20,jam,2,6,10
        8,10,jam,1,3,3""",
        "basket Order; item Article; quantity Units; value Amount",
    ),
    "a price that is a total": (
        """order_id,quantity,item_name,choice_description,item_price
        1,2,Bowl,"[Rice, Beans]",$16.00
        1,1,Soda,NULL,$2.00
        2,1,Bowl,"[Beans, Rice]",$8.00
        2,3,Soda,NULL,$6.00""",
        "basket order_id; item item_name; quantity quantity; value item_price",
    ),
    "members and days": (
        """Member_number,Date,itemDescription
        18,21-07-2015,tea
        25,05-01-2015,milk
        18,22-07-2015,jam
        18,21-07-2015,milk""",
        "basket Member_number; basket Date; item itemDescription",
    ),
    "customers on one day": (
        """TRANSACTION_DT,CUSTOMER_ID,PRODUCT_ID,AMOUNT,SALES_PRICE
        11/13/2000,11,4710,2,60
        11/13/2000,11,4711,1,46
        11/13/2000,12,4710,1,30""",
        "basket CUSTOMER_ID; basket TRANSACTION_DT; item PRODUCT_ID; quantity AMOUNT; "
        "value SALES_PRICE",
    ),
    "an order from two shops": (
        """order_id,ordered_at,shop_id,sku
        1,2025-01-01 09:00,A,T1
        1,2025-01-01 09:00,B,J1
        2,2025-01-01 09:30,A,T1""",
        "basket order_id; item sku",
    ),
    "receipts that start anew": (
        """Store,Day,Receipt No,Product
        A,2025-01-01,1,tea
        A,2025-01-01,1,jam
        B,2025-01-01,1,tea
        A,2025-01-02,1,milk""",
        "basket Receipt No; basket Day; basket Store; item Product",
    ),
    "only the time": (
        """Date,Time,Item
        2025-01-01,09:00,tea
        2025-01-01,09:00,jam
        2025-01-01,09:05,tea""",
        "basket Date; basket Time; item Item",
    ),
    "ids on first lines": (
        """Invoice,Item,Qty
        1,tea,1
        ,milk,1
        2,tea,2""",
        "basket Invoice; item Item; quantity Qty",
    ),
    "names in another language": (
        """Kuitti,Rivi,Tuote
        501,1,tee
        501,2,maito
        502,1,tee""",
        "basket Kuitti; item Tuote",
    ),
    "item columns": (
        """Transaction Number,Item1,Item2,Item3
        1,tea,milk,
        2,milk,tea,jam""",
        "layout baskets; basket Transaction Number",
    ),
    "WooCommerce": (
        """order_id,status,Product Item 1 Name,Product Item 1 Quantity,Product Item 2 Name
        1,done,Tea,2,Bun
        2,done,Jam,1,""",
        "layout baskets; basket order_id; item Product Item 1 Name; item Product Item 2 Name",
    ),
    "lists in a cell": (
        """Order ID,Date,Products
        1,2025-01-01,"tea, plum jam"
        2,2025-01-01,"plum jam, milk, tea\"""",
        "layout baskets; basket Order ID; item Products",
    ),
    "numbers in a cell": (
        """2024-01-01|7|501|20 3
        2024-01-01|7|502|20 3 1
        2024-01-02|7|503|1
        2024-01-02|7|501|3 20""",
        "layout baskets; item 4",
    ),
    "an id for each line": ("order_id,product,price\n1,tea,2\n2,jam,3\n3,tea,2", ""),
    "no item that varies": ("order_id,line_no,product\n1,1,tea\n1,2,tea\n2,1,jam", ""),
    "a product table": ("product_id,product_name,aisle_id\n10,Tea,1\n11,Milk,2\n12,Jam,2", ""),
}


def proposed(source):
    """The options in a refusal, which must then read the source."""
    with pytest.raises(bk.BasketryError) as refusal:
        bk.read(source)
    spelled = str(refusal.value).partition("perhaps")[2]
    pairs = re.findall(r"`(\w+)` (?:'([^']+)'|(baskets|matrix|\d+)\b)", spelled.split(". ")[0])
    pairs = [(role, name or word) for role, name, word in pairs]
    several = {role: [name for own, name in pairs if own == role] for role in ("basket", "item")}
    if pairs:
        assert len(bk.read(source, **dict(pairs) | several))
    return "; ".join(map(" ".join, pairs))


@pytest.mark.parametrize("shape", EXPORTS)
def test_exports(shape, saved):
    text, right = EXPORTS[shape]
    assert proposed(saved(re.sub("\n +", "\n", text) + "\n")) == right


def test_frames():
    assert proposed(pl.DataFrame({"tid": [1, 2], "goods": [["a"], ["a", "b"]], "n": [1, 2]})) == (
        "layout baskets; basket tid; item goods"
    )


@pytest.mark.parametrize(
    ("name", "right"),
    [
        (
            "online_retail.csv.gz",
            "basket InvoiceNo; item StockCode; quantity Quantity; price UnitPrice; "
            "label Description",
        ),
        (
            "superstore.csv",
            "basket Order ID; item Product ID; quantity Quantity; value Sales; label Product Name",
        ),
        ("groceries_long.csv", "basket 1; basket 2; item 3"),
        ("adult.csv.gz", ""),
    ],
)
def test_public_data(name, right, data):
    assert proposed(data / name) == right


def test_complete_journey(journey):
    lines = pl.read_parquet(journey / "transactions.parquet", n_rows=6000)
    assert proposed(lines) == (
        "basket basket_id; item product_id; quantity quantity; value sales_value"
    )
