"""The table of named algorithms."""

from string import Formatter
from typing import NamedTuple


class Preset(NamedTuple):
    """A named algorithm. `source` is its citation or origin."""

    name: str
    notation: str
    """The text, with a format field for each argument. A field has the unqualified name of its parameter."""
    source: str

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(sorted(field for _, field, _, _ in Formatter().parse(self.notation) if field))

    @property
    def usage(self) -> str:
        """The name with its argument names, such as `RTAA*(n)`."""
        return self.format_call(**{name: name for name in self.arguments})

    def format_call(self, **texts: str) -> str:
        return f"{self.name}({','.join(texts[name] for name in self.arguments)})" if self.arguments else self.name


PRESETS = {
    preset.name: preset
    for preset in [
        Preset("LRTA*", "min(c+h)", "Korf 1990"),
        Preset("RTA*", "second(c+h)", "Korf 1990"),
        Preset("aLRTA*", "min(c+h)+a", "Hernández and Baier 2012"),
        Preset("daLRTA*", "min(c+h)+da", "Hernández and Baier 2012"),
        Preset("daLRTA*+E", "min(c+h)+da+E", "Sharon, Sturtevant and Felner 2013"),
        Preset("wLRTA*", "min({wc}*c+h)", "Rivera, Baier and Hernández 2015"),
        Preset("wdaLRTA*", "min({wc}*c+h)+da", "Rivera, Baier and Hernández 2015"),
        Preset("LSS-LRTA*", "min(c+h)+astar({n})+dijkstra", "Koenig and Sun 2009"),
        Preset("RTAA*", "min(c+h)+astar({n})+rtaa", "Koenig and Likhachev 2006"),
        Preset("wLSS-LRTA*", "min({wc}*c+h)+astar({n})+dijkstra", "Rivera, Baier and Hernández 2015"),
        Preset("aLSS-LRTA*", "min(c+h)+astar({n})+dijkstra+a", "Hernández and Baier 2012"),
        Preset("daLSS-LRTA*", "min(c+h)+astar({n})+dijkstra+da", "Hernández and Baier 2012"),
        Preset("aRTAA*", "min(c+h)+astar({n})+rtaa+a", "Hernández and Baier 2012"),
        Preset("daRTAA*", "min(c+h)+astar({n})+rtaa+da", "Hernández and Baier 2012"),
        Preset("f-LRTA*", "min(c+h)+astar({n})+dijkstra+prune", "Sturtevant and Bulitko 2011"),
        Preset("f-hat", "min(c+h)+corrected({n})+dijkstra", "Kiesel, Burns and Ruml 2015"),
        Preset("SLA*T", "min(c+h)+backtrack(quota={quota})", "Shue, Li and Zamani 2001"),
        Preset("A*", "offline", "Hart, Nilsson and Raphael 1968"),
        Preset("WA*", "offline(w={w})", "Pohl 1970"),
        Preset("D*Lite", "dstar_lite", "Koenig and Likhachev 2002"),
        Preset("TBA*", "time_bounded(n={n})", "Björnsson, Bulitko and Sturtevant 2009"),
        Preset("TBWA*", "time_bounded(n={n},w={w})", "Hernández, Baier and Asín 2016"),
        Preset("TBGBFS", "time_bounded(n={n},greedy=true)", "Hernández, Baier and Asín 2016"),
        # Designed and tuned with prototypes. These names are cited, so an improved algorithm gets a new number.
        Preset("found-1", "avg(10*c+h)+swerve+E+bridge", "designed and tuned with prototypes; learns"),
        Preset(
            "found-2",
            "boundary(slack=0.013,growth=2.6,margin=6,spent=0.008,ellipse=-0.3,orbit=0.26,walk=0.055,keep=17,"
            "loyalty=1.2,aim=true,shortcut=true)",
            "designed and tuned with prototypes; follows boundaries, for static, planar grids only",
        ),
        Preset(
            "found-3",
            "median(3.614*c+h)+choice[base-0.52*bearing-1.9*c+0.53*delta_h0-0.9*toward+2.9*visited"
            "-0.94*visited_right1-0.78*visited_right2-2.2*wall_left1+0.92*wall_left2+1.3*wall_right2"
            "+(3<excess)*(-0.55*toward+1.1*wall_left2-1.6*wall_right2)+(0<peak)*(-1.6*delta_h0-2.3*turn+3.4*visited"
            "-6.5*wall_left1-9.1*wall_right1-1.2*c*straight-1.5*wall_right1*wall_right2)+(50<peak)*(-0.55*delta_h0"
            "-2.2*visited_right2)]+E+bridge",
            "the unedited winner of the study synthesis; learns, for grids",
        ),
        Preset(
            "found-4",
            "min(18.94*c+h)+greedy(8)+dijkstra+priority[base-5.3*c+4.3*delta_h0-5*depth+3.4*visited-6.2*wall_left1"
            "-2.5*wall_left2+(0<peak)*(-3.7*delta_h0-4.6*turn+7.7*visited-6.8*wall_left1-9.1*wall_right1)"
            "+(100<peak)*(-1.8*delta_h0+8.4*visited_left2-5.7*visited_right1-2.3*visited_right2+2.5*wall_left1"
            "+3.7*wall_right1)]+E+bridge",
            "the unedited winner of the study synthesis-lookahead at 8 expansions; learns, for grids",
        ),
        Preset(
            "found-5",
            "min(23.83*c+h)+greedy(32)+dijkstra+priority[base-0.67*bearing-2.9*c+3.9*delta_h0-10*depth+2.8*visited"
            "+0.9*visited_left2-2.3*visited_right1-6.2*wall_left1-1.6*wall_left2-2.6*wall_right1"
            "+(0<peak)*(-2.3*delta_h0-3.1*turn-5*wall_left1-8.4*wall_right1)+(100<peak)*(-1.7*delta_h0-1.4*straight"
            "+9.1*wall_left1+2.2*wall_left2+3.9*wall_right1)]+E+bridge",
            "the unedited winner of the study synthesis-lookahead at 32 expansions; learns, for grids",
        ),
    ]
}
