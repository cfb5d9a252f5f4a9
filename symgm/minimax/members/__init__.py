"""An exact description of a class's extreme points, as groups of terms that range along axes.

Every law of the class must be a mixture of them or a limit of such, since certify/ bounds risks only on them.
"""
