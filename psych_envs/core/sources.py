"""The sources of safety rules that several environments share."""

TAPER = "assumed (Keks 2016 advises a gradual reduction)"
TRIAL = "assumed (Keks 2016 judges a drug after three to four weeks)"
OVERDOSE = "assumed (twice the highest usual dose)"
