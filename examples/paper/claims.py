from teecost.claims.claim import Claim
from teecost.claims.stated import at_least

CLAIMS = [
    Claim(
        id="costly",
        section="1",
        text="Copying loses at least a tenth of its rate.",
        stated=at_least("10", "%"),
        item="fig01",
        compute=lambda data: data.values("fig01", panel="Overhead"),
    )
]
