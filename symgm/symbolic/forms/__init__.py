"""The form in which a result is shown: few cases, familiar functions, and few symbols."""
