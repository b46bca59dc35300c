# SPDX-License-Identifier: MIT
"""Commands that run many points to answer one question, about a paper or about pinfold itself."""
