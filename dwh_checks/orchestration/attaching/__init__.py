"""At load: which asset each check belongs to, what it waits for, and which checks share a step."""
