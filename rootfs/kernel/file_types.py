"""An artifact's category and MIME type, by its file extension."""

from __future__ import annotations

import os

# Pairs of extension and MIME type. The system's MIME tables are not used, as they vary by host.
_TABLE = {
    "images": """png image/png  jpg image/jpeg  jpeg image/jpeg  gif image/gif  bmp image/bmp
        tiff image/tiff  tif image/tiff  svg image/svg+xml  webp image/webp""",
    "videos": """mp4 video/mp4  avi video/x-msvideo  mov video/quicktime  wmv video/x-ms-wmv
        flv video/x-flv  webm video/webm  mkv video/x-matroska""",
    "data": """csv text/csv  tsv text/tab-separated-values  json application/json
        xml application/xml  yaml application/yaml  yml application/yaml
        pickle application/octet-stream  pkl application/octet-stream
        hdf5 application/x-hdf5  h5 application/x-hdf5  parquet application/vnd.apache.parquet
        xlsx application/vnd.openxmlformats-officedocument.spreadsheetml.sheet""",
    "code": """py text/x-python  js text/javascript  html text/html  css text/css
        sql application/sql  sh application/x-sh""",
    "documents": """pdf application/pdf  doc application/msword  txt text/plain  md text/markdown
        docx application/vnd.openxmlformats-officedocument.wordprocessingml.document""",
    "audio": """mp3 audio/mpeg  wav audio/wav  flac audio/flac  aac audio/aac  ogg audio/ogg
        m4a audio/mp4""",
}
_TYPES = {f".{extension}": (category, mime_type) for category, pairs in _TABLE.items()
          for extension, mime_type in zip(pairs.split()[::2], pairs.split()[1::2])}


def classify(name: str) -> tuple[str, str]:
    return _TYPES.get(os.path.splitext(name)[1].lower(), ("other", "application/octet-stream"))
