from teecost.claims.claim import Claim

CLAIMS: list[Claim] = []
