"""Points on the globe, and which of them lie within a radius of a place."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import Floats, Ints
from shelfwise.core.errors import InputError
from shelfwise.core.kernels import kernel
from shelfwise.store.schema import LARGEST_DEGREES

Doubles = NDArray[np.float64]
Place = tuple[float, float]

EARTH_RADIUS_KM = 6371.0088
_ROUNDING_DEGREES = 1e-9
_SMALL_SINE = 0.01  # Below this, two terms of the arcsine's series are as exact as a 32-bit float.


class Near(NamedTuple):
    sites: Ints
    distances: Floats  # km along the great circle


class Sites:
    """Points in order of latitude, so that a query reads only one band of them.

    Each is a vector from the earth's centre, which knows nothing of the date line or the poles.
    """

    def __init__(self, latitudes: Doubles, longitudes: Doubles) -> None:
        self._latitudes = latitudes
        self._vectors = np.column_stack(_unit_vector(latitudes, longitudes))

    def near(self, place: Place, radius_km: float) -> Near:
        latitude, longitude = checked_place(place)
        reach = math.degrees(radius_km / EARTH_RADIUS_KM) + _ROUNDING_DEGREES
        first, end = self._latitudes.searchsorted((latitude - reach, latitude + reach))
        room = Near(np.empty(end - first, np.int32), np.empty(end - first, np.float32))
        centre = np.array(_unit_vector(latitude, longitude))
        count = _find_near(self._vectors, first, end, centre, float(radius_km), room)
        return Near(room.sites[:count], room.distances[:count])


def checked_place(place: Place) -> Place:
    try:
        latitude, longitude = map(float, () if isinstance(place, str) else place)
    except (TypeError, ValueError) as error:
        raise InputError(f"{place!r} is not a place. Give a latitude and a longitude, as numbers.") from error
    for (axis, most), degrees in zip(LARGEST_DEGREES.items(), (latitude, longitude), strict=True):
        if not -most <= degrees <= most:
            raise InputError(
                f"The {axis} is {degrees}. It must be from {-most} to {most}, and the latitude goes first."
            )
    return latitude, longitude


def _unit_vector(latitude: Doubles | float, longitude: Doubles | float) -> tuple[Doubles, ...]:
    north, east = np.radians(latitude), np.radians(longitude)
    return np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)


@kernel
def _find_near(vectors: Doubles, first: int, end: int, centre: Doubles, radius_km: float, found: Near) -> int:
    x, y, z = centre[0], centre[1], centre[2]
    count = 0
    for site in range(first, end):
        chord = math.sqrt(
            (vectors[site, 0] - x) ** 2 + (vectors[site, 1] - y) ** 2 + (vectors[site, 2] - z) ** 2
        )
        sine = chord / 2
        half_angle = sine + sine**3 * (1 / 6) if sine < _SMALL_SINE else math.asin(min(sine, 1.0))
        distance = 2 * EARTH_RADIUS_KM * half_angle
        found.sites[count], found.distances[count] = site, distance
        count += distance <= radius_km
    return count
