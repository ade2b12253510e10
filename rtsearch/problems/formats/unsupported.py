"""Formats that are recognised only so that the error can name them."""

from rtsearch.problems.formats.registry import UnsupportedFormat, register_format

register_format(
    UnsupportedFormat(
        name="GPPC dynamic scenario",
        signature=rb"version\s+2\s+height\s|type\s+patch\s",
        reason="its map changes between queries, and a problem set has static maps",
    )
)
register_format(
    UnsupportedFormat(
        name="pancake puzzle",
        suffixes=(".pqq",),
        reason="there is no built-in pancake domain; a plugin can define one as a blocks.Domain",
    )
)

_TO_EDGE_LIST = "convert it to an edge list or a Matrix Market file"
_TO_ZIP = "extract it, or repack it as a zip"
for _name, _suffixes, _signature, _reason in (
    ("DIMACS coordinate", (".co", ".co.gz"), None, "name the .gr file, or write graph(file=…,coordinates=…)"),
    ("GraphML", (".graphml",), None, _TO_EDGE_LIST),
    ("GEXF", (".gexf",), None, _TO_EDGE_LIST),
    ("GML", (".gml",), None, _TO_EDGE_LIST),
    ("OpenStreetMap", (".osm", ".pbf"), None, _TO_EDGE_LIST),
    ("Rutherford-Boeing", (".rb", ".rua", ".rsa"), None, _TO_EDGE_LIST),
    ("MATLAB 7.3 (HDF5)", (), rb"MATLAB 7\.3", "save it with the option -v7"),
    ("navigation mesh", (".mesh",), rb"mesh\s+\d", "its paths are not restricted to the edges of a graph"),
    ("MovingAI voxel", (".3dmap", ".3dscen"), rb"voxel\s+\d", "grids have two dimensions"),
    ("LDtk", (".ldtk",), None, "export a level as a Tiled map or an image"),
    ("SVG", (".svg",), None, "export it as a PNG with one pixel per cell"),
    ("PDF", (".pdf",), rb"%PDF-", "export it as a PNG with one pixel per cell"),
    ("spreadsheet workbook", (".xlsx", ".xls", ".ods"), None, "save the sheet as CSV"),
    ("tar", (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"), None, _TO_ZIP),
    ("7z", (".7z",), None, _TO_ZIP),
    ("RAR", (".rar",), None, _TO_ZIP),
):
    register_format(UnsupportedFormat(name=_name, suffixes=_suffixes, signature=_signature, reason=_reason))
