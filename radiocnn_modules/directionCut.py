"""Agreement with the particle detector's direction."""

import math

from NuRadioReco.framework.event import Event
from NuRadioReco.framework.parameters import stationParameters as stnp
from NuRadioReco.framework.station import Station

from radiocnn_modules.errors import InputError
from radiocnn_modules.framework.detector import Detector
from radiocnn_modules.framework.events import REFERENCE_NAME, reference_of
from radiocnn_modules.framework.module import Module, module_run
from radiocnn_modules.framework.results import read_record, writable_record
from radiocnn_modules.reconstruction.cuts import MAX_OPENING_ANGLE
from radiocnn_modules.reconstruction.directions import opening_angle

_NO_REFERENCE = "no reference direction"


class directionCut(Module):
    """Passes a station whose direction, from any fitter, is close to the particle detector's."""

    def begin(self, max_angle: float = MAX_OPENING_ANGLE, reference: str = REFERENCE_NAME) -> None:
        """Set the cut.

        Parameters
        ----------
        max_angle
            The opening angle from which a station fails: 7° by default, as in the paper.
        reference
            The name of the event's ``HybridShower`` that holds the particle detector's zenith and azimuth.
        """
        # A large angle that is a round number of radians was meant in degrees.
        if not 0 < max_angle <= math.pi or 0.5 <= max_angle == round(max_angle, 2):
            raise InputError(f"max_angle is {max_angle} rad. Give it with its unit, such as 7 * units.deg.")
        self._max_angle, self._reference = max_angle, reference
        self._start()

    @module_run
    def run(self, evt: Event, station: Station, det: Detector) -> bool:
        """Store ``opening_angle``, and return whether it is small. False without both directions."""
        if not station.has_parameter(stnp.zenith):
            if "fit_reason" not in read_record(station):
                raise InputError(
                    "The station has no direction. Run planeWaveDirectionFitter before directionCut."
                )
            self.counts["no radio direction"] += 1
            return False
        zenith, azimuth, *_ = reference_of(evt, station, self._reference)
        if not 0 <= zenith <= math.pi and not math.isnan(zenith):
            raise InputError(f"The {self._reference} zenith is {zenith} rad. Store it as zenith * units.deg.")
        angle = float(opening_angle(station[stnp.zenith], station[stnp.azimuth], zenith, azimuth))
        writable_record(station)["opening_angle"] = angle
        if math.isnan(angle):
            self.counts[_NO_REFERENCE] += 1
            if self.counts[_NO_REFERENCE] == 1:
                self.logger.warning(
                    f"Event {evt.get_id()} has no HybridShower({self._reference!r}) with a direction. Such "
                    "events fail directionCut: add the shower, name yours with reference=, or drop the cut."
                )
        return bool(angle < self._max_angle)
