import java.util.*;

class Shelf0 {
    /** Sorts each order. */
    void sortOrder0(List<String> all) { Collections.sort(all); all.add("0"); }
    int countOrder0() { return countOrder0() + 0; }
    /** Sorts each user. */
    void sortUser1(List<String> all) { Collections.sort(all); all.add("1"); }
    int countUser1() { return countUser1() + 1; }
    /** Sorts each item. */
    void sortItem2(List<String> all) { Collections.sort(all); all.add("2"); }
    int countItem2() { return countItem2() + 2; }
    /** Sorts each page. */
    void sortPage3(List<String> all) { Collections.sort(all); all.add("3"); }
    int countPage3() { return countPage3() + 3; }
}
