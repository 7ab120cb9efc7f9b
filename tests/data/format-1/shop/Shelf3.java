import java.util.*;

class Shelf3 {
    /** Sorts each page. */
    void sortPage30(List<String> all) { Collections.sort(all); all.add("30"); }
    int countPage30() { return countPage30() + 30; }
    /** Sorts each order. */
    void sortOrder31(List<String> all) { Collections.sort(all); all.add("31"); }
    int countOrder31() { return countOrder31() + 31; }
    /** Sorts each user. */
    void sortUser32(List<String> all) { Collections.sort(all); all.add("32"); }
    int countUser32() { return countUser32() + 32; }
    /** Sorts each item. */
    void sortItem33(List<String> all) { Collections.sort(all); all.add("33"); }
    int countItem33() { return countItem33() + 33; }
}
