"""The zstd library, which comes with Python from 3.14. Import this module only when it is first needed."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["zstd"]
