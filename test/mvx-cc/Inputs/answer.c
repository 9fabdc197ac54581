int Base = 40;

int answer(void) { return Base + 2; }
