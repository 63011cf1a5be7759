"""The papers' quantitative claims. Each paper's module or package here lists its `CLAIMS`."""
