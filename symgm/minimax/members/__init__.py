"""An exact description of a class's extreme points. The certificate relies on it to cover the whole class."""
