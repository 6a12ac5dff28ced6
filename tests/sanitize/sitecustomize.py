"""Python runs this as it starts, in each process of tools/sanitize.py.

capstone asks for RTLD_DEEPBIND where there is one, and the address sanitizer cannot work with it.
"""

import os

del os.RTLD_DEEPBIND
