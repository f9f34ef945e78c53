"""The names of units of measurement, which tell 5 kg from a code such as 1995SP."""

# Each entry has the names of one unit, as `Affixes.get_unit` normalizes them: mostly in lower case,
# and without a plural s.
_UNITS = """
    % | ppm | ppb | mg | μg, ug, mcg | g, gr, gm, gram | kg, kilo, kilogram | t, tonne | ton
    | oz, ounce | lb, pound | st, stone | mm | cm | m, meter, metre, mtr | km | in, inch, inche
    | ft, foot, feet | yd, yard | mi, mile | m2, sqm, sq m, sq. m, sq.m, sq. meter | km2 | cm2 | ha
    | sq ft, sqft, sq. ft, sq.ft, sq. ft., sq.ft., ft2 | sq yd, sqyd, sq. yard | acre | ml, cc | cl
    | dl | l, ltr, liter, litre | m3 | gal, gallon | fl oz | ms | s, sec, second | min, minute
    | h, hr, hour | day | week, wk | month, mo | year, yr | km/h, kmh, kph, kmph | mph | m/s | knot
    | °c | °f | w | kw | MW | mW | wh | kwh | MWh | hp, bhp | v | mV | kv | mah | j | kj | cal
    | kcal | pa | hpa | kpa | MPa | bar | mbar | psi | mmhg | hz | khz | MHz | ghz | mpg | l/100km
    | kB, KB | MB | GB | TB | kb | Mb | Gb | kb/s, kbp, kbps, Kbps | Mb/s, Mbps | Gb/s, Gbps | kB/s
    | MB/s | GB/s | mg/dl | mg/l | g/dl | g/l | mmol/l | μmol/l | ng/ml
"""
_SYNONYM_LISTS = [[name.strip() for name in entry.split(",")] for entry in _UNITS.split("|")]
_STANDARD_NAMES = {name: synonyms[0] for synonyms in _SYNONYM_LISTS for name in synonyms}


def standardize_unit(unit: str) -> str:
    """Return one name for all the synonyms of a unit.

    >>> [standardize_unit(unit) for unit in ("yr", "year", "bhk")]
    ['year', 'year', 'bhk']
    """
    return _STANDARD_NAMES.get(unit, unit)


def is_measurement_unit(unit: str) -> bool:
    return unit in _STANDARD_NAMES
