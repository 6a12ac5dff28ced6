/* The C28x's limits, so that code which tests them takes the path that it would take there. */
#define CHAR_BIT 16
#define INT_MAX 32767
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 65535U
